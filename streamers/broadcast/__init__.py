"""Sending a programme to a captioning service, over RTMP, SRT or UDP."""

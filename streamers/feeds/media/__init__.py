"""Live streams that bring sound and captions back: RTMP, SRT, UDP and HLS."""

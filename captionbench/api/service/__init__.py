"""What makes a soak or a watch fit to run unattended: a folder a day, within a disk budget."""

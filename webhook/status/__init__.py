"""What `startgate status` finds out."""

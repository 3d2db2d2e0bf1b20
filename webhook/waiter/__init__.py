"""What runs inside the pod: `wait.py`, and `entry.sh` for images that may lack Python."""

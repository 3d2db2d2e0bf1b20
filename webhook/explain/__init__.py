"""Behind `startgate explain`: read the files, predict the pods of their jobs, and look for what will go wrong."""

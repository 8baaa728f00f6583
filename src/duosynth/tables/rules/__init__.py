"""Relations between columns that hold in every real row, and so in every synthetic one."""

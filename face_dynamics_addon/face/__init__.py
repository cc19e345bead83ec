"""One face, read for a job: its anatomy, and the records of its muscles and soft keys."""

"""Files of answers, ours and other runners': reading them, scoring them again, and writing the reference's."""

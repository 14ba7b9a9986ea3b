"""Values such as names, amounts, dates and ids, which give a fragment away without its sentence."""

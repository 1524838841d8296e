"""What holds about a user, how they want to be helped, and what they have yet to do."""

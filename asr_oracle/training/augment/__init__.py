"""What a student hears: labelled speech, cut and joined, in other voices, rooms and noise."""

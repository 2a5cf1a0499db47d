"""Speech Commands, whose pool is as large as the paper asks for."""

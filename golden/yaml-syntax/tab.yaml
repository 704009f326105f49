server:
	workers: 1

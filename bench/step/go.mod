module example.com/step

go 1.26.0

def cents: . * 100 | rond;

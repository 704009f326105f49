def cents: . * 100 | round;
def unused: "unused";

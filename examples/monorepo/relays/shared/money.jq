# An amount in whole cents.
def cents: . * 100 | round;

# What the lines of an order come to, in cents.
def total: map((.price | cents) * .quantity) | add // 0;

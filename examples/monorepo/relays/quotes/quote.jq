import "../shared/money" as money;

{customer, cents: (.lines | money::total)}

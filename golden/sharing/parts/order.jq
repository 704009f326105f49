import "money" as money;
{id, cents: (.amount | money::cents)}

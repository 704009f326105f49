import "../shared/money" as money;

{
  order: .id,
  cents: (.lines | money::total)
}

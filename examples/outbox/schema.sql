-- Insert a row in the same transaction as the change that it announces.
create table outbox (
  id bigint generated always as identity primary key,
  aggregate text not null,
  type text not null,
  payload jsonb not null
);

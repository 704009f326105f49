create table mail_failures (
  id text primary key,
  email text not null,
  event text not null,
  at timestamptz not null,
  raw jsonb not null
);

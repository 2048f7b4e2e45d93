CREATE TABLE orders (id integer PRIMARY KEY, email text, total_cents integer NOT NULL);

-- Gives NULL a type that an overload can match. Inside a tuple, a bare NULL would match any type.
CREATE OR REPLACE MACRO ff._tag_null(x "NULL") AS x::BIT, (x) AS x;

-- For error messages, inside an aggregate and outside one.
CREATE OR REPLACE MACRO ff._get_column_name(x) AS alias(x);

CREATE OR REPLACE MACRO ff._get_aggregated_name(x) AS alias(count(x))[7:-2];

-- A macro evaluates its argument at each occurrence, so this is true if two evaluations differ.
CREATE OR REPLACE MACRO ff._is_volatile(x) AS x IS DISTINCT FROM x;

CREATE OR REPLACE MACRO ff._get_volatility_message() AS
  'An argument has a different value at each evaluation, as random() does, and this macro evaluates it more than once. Compute it as a column of a subquery.';

-- A necessary condition for two texts to differ only in case and spaces. It is much faster than normalizing `label`.
CREATE OR REPLACE MACRO ff._has_same_ends(label, normalized) AS
  (suffix(label, right(normalized, 1)) OR suffix(label, upper(right(normalized, 1))) OR suffix(label, ' '))
  AND (prefix(label, left(normalized, 1)) OR prefix(label, upper(left(normalized, 1))) OR prefix(label, ' '));

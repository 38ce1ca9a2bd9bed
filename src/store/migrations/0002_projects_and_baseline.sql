-- The owner that holds the project's sealed name. Erasure blanks it along with user_id.
ALTER TABLE calls ADD COLUMN project_id BYTEA;
ALTER TABLE calls ADD COLUMN recalls BIGINT NOT NULL DEFAULT 0;

-- Where these two are NULL, the baseline is original_tokens and direct_cost.
ALTER TABLE calls ADD COLUMN baseline_tokens BIGINT;
ALTER TABLE calls ADD COLUMN baseline_cost DOUBLE PRECISION;
-- NULL for a client that does not compact by itself.
ALTER TABLE calls ADD COLUMN compacts_at BIGINT;
ALTER TABLE calls ADD COLUMN compacted BIGINT NOT NULL DEFAULT 0;

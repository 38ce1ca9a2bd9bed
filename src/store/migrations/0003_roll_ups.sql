ALTER TABLE calls ADD COLUMN price_assumed BIGINT NOT NULL DEFAULT 0;
-- NULL for a call with no cache marker of Tersa's.
ALTER TABLE calls ADD COLUMN marker_saving DOUBLE PRECISION;

-- The ledger's sums for each day. The rows with an empty tenant are those of all tenants together.
CREATE TABLE day_sums (
    tenant BYTEA NOT NULL,
    day BIGINT NOT NULL,
    -- Goes by the line's serial, so that replicas seldom wait for each other's rows.
    lane BIGINT NOT NULL,
    model TEXT NOT NULL,
    action TEXT NOT NULL,
    reason TEXT NOT NULL,
    -- Zero for a client that does not compact by itself.
    compacts_at BIGINT NOT NULL,
    lines BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    original_tokens BIGINT NOT NULL,
    forwarded_tokens BIGINT NOT NULL,
    baseline_tokens BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    assumed BIGINT NOT NULL,
    background_calls BIGINT NOT NULL,
    folded BIGINT NOT NULL,
    shadowed BIGINT NOT NULL,
    rescued BIGINT NOT NULL,
    estimated BIGINT NOT NULL,
    without_user BIGINT NOT NULL,
    shadow_saved_tokens BIGINT NOT NULL,
    compactions BIGINT NOT NULL,
    recalls BIGINT NOT NULL,
    recall_calls BIGINT NOT NULL,
    marked BIGINT NOT NULL,
    direct_cost DOUBLE PRECISION NOT NULL,
    actual_cost DOUBLE PRECISION NOT NULL,
    baseline_cost DOUBLE PRECISION NOT NULL,
    background_cost DOUBLE PRECISION NOT NULL,
    shadow_saved_cost DOUBLE PRECISION NOT NULL,
    recall_cost DOUBLE PRECISION NOT NULL,
    marker_saving DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (tenant, day, lane, model, action, reason, compacts_at)
);

-- The sums of each user, session and project, for each day and for each month.
CREATE TABLE owner_sums (
    kind TEXT NOT NULL,
    -- The start of a day, or one more than the start of a month.
    period BIGINT NOT NULL,
    tenant BYTEA NOT NULL,
    owner BYTEA NOT NULL,
    lines BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    original_tokens BIGINT NOT NULL,
    forwarded_tokens BIGINT NOT NULL,
    baseline_tokens BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    assumed BIGINT NOT NULL,
    direct_cost DOUBLE PRECISION NOT NULL,
    actual_cost DOUBLE PRECISION NOT NULL,
    baseline_cost DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (kind, period, tenant, owner)
);

INSERT INTO day_sums
SELECT tenant, at - at % 86400000000, serial / 16777216 % 8, model, action, reason, COALESCE(compacts_at, 0),
    SUM(1),
    SUM(CASE WHEN action = 'background' THEN 0 ELSE 1 END),
    SUM(original_tokens),
    SUM(input_tokens),
    SUM(COALESCE(baseline_tokens, original_tokens)),
    SUM(CASE WHEN actual_cost IS NULL AND reason <> 'unread' THEN 1 ELSE 0 END),
    SUM(price_assumed),
    SUM(CASE WHEN action = 'background' AND reason <> 'unread' THEN 1 ELSE 0 END),
    SUM(CASE WHEN action = 'folded' THEN 1 ELSE 0 END),
    SUM(CASE WHEN action = 'shadow' THEN 1 ELSE 0 END),
    SUM(rescued),
    SUM(estimated),
    SUM(CASE WHEN action = 'background' THEN 0 ELSE 1 - named_user END),
    SUM(CASE WHEN action = 'shadow' THEN input_tokens - shadow_tokens ELSE 0 END),
    SUM(compacted),
    SUM(recalls),
    SUM(CASE WHEN recalls > 0 THEN 1 ELSE 0 END),
    SUM(CASE WHEN marker_saving IS NULL THEN 0 ELSE 1 END),
    COALESCE(SUM(direct_cost), 0.0),
    COALESCE(SUM(actual_cost), 0.0),
    COALESCE(SUM(COALESCE(baseline_cost, direct_cost)), 0.0),
    COALESCE(SUM(CASE WHEN action = 'background' THEN actual_cost END), 0.0),
    COALESCE(SUM(CASE WHEN action = 'shadow' THEN actual_cost - shadow_cost END), 0.0),
    COALESCE(SUM(CASE WHEN recalls > 0 THEN actual_cost END), 0.0),
    COALESCE(SUM(marker_saving), 0.0)
FROM calls GROUP BY 1, 2, 3, 4, 5, 6, 7;

INSERT INTO day_sums
SELECT substr(tenant, 1, 0), day, lane, model, action, reason, compacts_at,
    SUM(lines), SUM(calls), SUM(original_tokens), SUM(forwarded_tokens), SUM(baseline_tokens), SUM(unpriced),
    SUM(assumed), SUM(background_calls), SUM(folded), SUM(shadowed), SUM(rescued), SUM(estimated),
    SUM(without_user), SUM(shadow_saved_tokens), SUM(compactions), SUM(recalls), SUM(recall_calls), SUM(marked),
    SUM(direct_cost), SUM(actual_cost), SUM(baseline_cost), SUM(background_cost), SUM(shadow_saved_cost),
    SUM(recall_cost), SUM(marker_saving)
FROM day_sums GROUP BY 1, 2, 3, 4, 5, 6, 7;

INSERT INTO owner_sums
SELECT kind, at - at % 86400000000, tenant,
    CASE kind WHEN 'user' THEN user_id WHEN 'session' THEN session_id ELSE project_id END,
    SUM(1),
    SUM(CASE WHEN action = 'background' THEN 0 ELSE 1 END),
    SUM(original_tokens),
    SUM(input_tokens),
    SUM(COALESCE(baseline_tokens, original_tokens)),
    SUM(CASE WHEN actual_cost IS NULL AND reason <> 'unread' THEN 1 ELSE 0 END),
    SUM(price_assumed),
    COALESCE(SUM(direct_cost), 0.0),
    COALESCE(SUM(actual_cost), 0.0),
    COALESCE(SUM(COALESCE(baseline_cost, direct_cost)), 0.0)
FROM calls CROSS JOIN (SELECT 'user' AS kind UNION ALL SELECT 'session' UNION ALL SELECT 'project') AS kinds
WHERE CASE kind WHEN 'user' THEN user_id WHEN 'session' THEN session_id ELSE project_id END IS NOT NULL
GROUP BY 1, 2, 3, 4;

-- The two databases share no date function. This finds the day of the month from the days since 1 March 1968, by the
-- cycles of four years and of five months, and holds until 2100.
INSERT INTO owner_sums
SELECT kind, period - (5 * ((4 * (period / 86400000000 + 671) + 3) % 1461 / 4) + 2) % 153 / 5 * 86400000000 + 1,
    tenant, owner,
    SUM(lines), SUM(calls), SUM(original_tokens), SUM(forwarded_tokens), SUM(baseline_tokens), SUM(unpriced),
    SUM(assumed), SUM(direct_cost), SUM(actual_cost), SUM(baseline_cost)
FROM owner_sums GROUP BY 1, 2, 3, 4;

-- Runs on SQLite and PostgreSQL alike. Times are microseconds since 1970.

CREATE TABLE meta (
    schema_version BIGINT NOT NULL,
    -- Wrapped with the master key.
    hashing_key BYTEA NOT NULL,
    -- The highest version of any owner that is gone. New versions start above it, so none repeats.
    version_floor BIGINT NOT NULL
);

-- A tombstone has no key, name, kind or user.
CREATE TABLE owners (
    tenant BYTEA NOT NULL,
    id BYTEA NOT NULL,
    kind TEXT,
    user_id BYTEA,
    version BIGINT NOT NULL,
    erased_at BIGINT,
    used_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    wrapped_key BYTEA,
    sealed_name BYTEA,
    PRIMARY KEY (id, tenant)
);
CREATE INDEX owners_by_use ON owners (kind, tenant, used_at);
CREATE INDEX owners_by_user ON owners (user_id, tenant, kind) WHERE user_id IS NOT NULL;
CREATE INDEX owners_by_expiry ON owners (expires_at);
CREATE INDEX owners_by_erasure ON owners (erased_at) WHERE erased_at IS NOT NULL;

-- A deleted record stays a while with nothing sealed, so that an older write cannot bring it back.
CREATE TABLE records (
    tenant BYTEA NOT NULL,
    id BYTEA NOT NULL,
    owner BYTEA NOT NULL,
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    expires_at BIGINT,
    sealed BYTEA,
    PRIMARY KEY (id, tenant)
);
CREATE INDEX records_by_owner ON records (owner, kind, at);
CREATE INDEX records_by_expiry ON records (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE calls (
    tenant BYTEA NOT NULL,
    at BIGINT NOT NULL,
    -- A write that is tried again after a lost acknowledgement must not count twice.
    serial BIGINT NOT NULL,
    model TEXT NOT NULL,
    user_id BYTEA,
    session_id BYTEA,
    -- Erasure blanks user_id and leaves this, so that totals stay.
    named_user BIGINT NOT NULL,
    action TEXT NOT NULL,
    reason TEXT NOT NULL,
    rescued BIGINT NOT NULL,
    estimated BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    original_tokens BIGINT NOT NULL,
    shadow_tokens BIGINT NOT NULL,
    actual_cost DOUBLE PRECISION,
    direct_cost DOUBLE PRECISION,
    shadow_cost DOUBLE PRECISION,
    PRIMARY KEY (tenant, at, serial)
);
CREATE INDEX calls_by_session ON calls (session_id, tenant, at) WHERE session_id IS NOT NULL;
CREATE INDEX calls_by_user ON calls (user_id, tenant) WHERE user_id IS NOT NULL;

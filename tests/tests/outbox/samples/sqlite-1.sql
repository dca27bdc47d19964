-- Times are milliseconds since 1970, by the database's clock.

-- A row for each message that a handler's transaction has dealt with.
CREATE TABLE nimbus_inbox (
    endpoint TEXT NOT NULL,
    mark TEXT NOT NULL,
    -- What the handler sent, until it has left.
    unsent TEXT,
    unsent_since BIGINT,
    -- Its reply or its handoff.
    answer TEXT,
    -- Null until the handler has succeeded.
    keep_until BIGINT,
    PRIMARY KEY (endpoint, mark)
);
CREATE INDEX nimbus_inbox_unsent ON nimbus_inbox (endpoint, unsent_since) WHERE unsent_since IS NOT NULL;
CREATE INDEX nimbus_inbox_old ON nimbus_inbox (keep_until) WHERE keep_until IS NOT NULL AND unsent_since IS NULL;

-- A row for each message that waits for a relay.
CREATE TABLE nimbus_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane TEXT NOT NULL,
    summary TEXT NOT NULL,
    content TEXT NOT NULL,
    added_at BIGINT NOT NULL,
    -- The end of a relay's lease, or of the wait after a failure. Its whole lane waits for it.
    not_before BIGINT,
    failures BIGINT NOT NULL DEFAULT 0,
    reason TEXT
);
CREATE INDEX nimbus_outbox_waiting ON nimbus_outbox (not_before) WHERE not_before IS NOT NULL;
CREATE INDEX nimbus_outbox_held ON nimbus_outbox (id) WHERE reason IS NOT NULL;

CREATE TABLE nimbus_outbox_version (version BIGINT PRIMARY KEY);
INSERT INTO nimbus_outbox_version VALUES (1);

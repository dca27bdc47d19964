-- One row for each endpoint of each running bus. Its times are by the database's clock.
-- On SQLite this table has a file of its own, so that no other writer delays a renewal.
CREATE TABLE IF NOT EXISTS replicas (
    id {key} NOT NULL,
    endpoint {key} NOT NULL,
    program {key} NOT NULL,
    version {key} NOT NULL,
    machine {key} NOT NULL,
    started_at BIGINT NOT NULL,
    seen_at BIGINT NOT NULL,
    alive_until BIGINT NOT NULL,
    stopping BIGINT NOT NULL,
    PRIMARY KEY (id, endpoint)
);
CREATE INDEX IF NOT EXISTS replicas_by_endpoint ON replicas (endpoint, started_at);

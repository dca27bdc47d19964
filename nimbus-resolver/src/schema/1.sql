-- Version 1. A released script never changes: add the next one instead.
-- {key} is ASCII text that is compared byte by byte; times are nanoseconds since 1970.

CREATE TABLE messages (
    id {id} PRIMARY KEY,
    -- The same number as id. Pages are ordered by this copy, so that no planner walks the
    -- primary key in the hope of meeting a rare match early.
    sequence BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    lease_until BIGINT,
    starts BIGINT NOT NULL,
    kept_by_broker BIGINT NOT NULL,
    -- In its lane: 1 live, 2 parked, 3 deferred, 4 blocking.
    place BIGINT,
    status {key} NOT NULL,
    -- A digest of endpoint and message_type.
    stream {key} NOT NULL,
    endpoint {key} NOT NULL,
    message_id {key} NOT NULL,
    message_type {key} NOT NULL,
    session_key {key},
    conversation_id {key},
    -- While it is unresolved: 's' and its session's key, or, parked alone, 'm' and its id.
    lane {key},
    failure_group {key},
    -- JSON: the reason, attempts and actions.
    history {blob},
    -- JSON: the texts that are too long to be keys, by their keys.
    long_texts {blob}
);
CREATE UNIQUE INDEX messages_by_id ON messages (message_id, endpoint);
CREATE INDEX messages_by_status ON messages (stream, status, sequence);
CREATE INDEX messages_by_session ON messages (session_key, stream, sequence)
    WHERE session_key IS NOT NULL;
CREATE INDEX messages_by_conversation ON messages (conversation_id, stream, sequence)
    WHERE conversation_id IS NOT NULL;
-- These hold only unresolved messages.
CREATE INDEX messages_by_lane ON messages (endpoint, lane, place, sequence) WHERE lane IS NOT NULL;
CREATE INDEX messages_leased ON messages (endpoint, lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX messages_blocking ON messages (endpoint, sequence) WHERE place = 4;
CREATE INDEX messages_by_failure ON messages (failure_group, sequence)
    WHERE failure_group IS NOT NULL;

-- Apart, so that a change of status does not write the bytes again.
CREATE TABLE bodies (
    id {id} PRIMARY KEY,
    bytes {blob} NOT NULL
);

-- Each lane's earliest parked message: where a claim looks.
CREATE TABLE heads (
    endpoint {key} NOT NULL,
    lane {key} NOT NULL,
    sequence BIGINT NOT NULL,
    PRIMARY KEY (lane, endpoint)
);
CREATE INDEX heads_in_order ON heads (endpoint, sequence);

CREATE TABLE counts (
    stream {key} NOT NULL,
    status {key} NOT NULL,
    endpoint {key} NOT NULL,
    message_type {key} NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (stream, status)
);

CREATE TABLE failure_groups (
    id {key} PRIMARY KEY,
    endpoint {key} NOT NULL,
    total BIGINT NOT NULL
);

-- When the messages of each block of ids arrived: it turns a range of times into one of ids.
CREATE TABLE spans (
    endpoint {key} NOT NULL,
    block BIGINT NOT NULL,
    earliest BIGINT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (endpoint, block)
);

CREATE TABLE catalogs (
    endpoint {key} PRIMARY KEY,
    catalog {blob} NOT NULL
);

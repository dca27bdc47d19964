-- The first additions to version 1. A released script never changes: add the next one instead.
-- Programs that do not know an addition go on as before, so it may only add tables, and columns
-- that can be null to tables that they insert into by name. An index on `messages` would stop
-- every writer while it is built.

-- JSON: what travelled beside the bytes.
ALTER TABLE bodies ADD COLUMN properties {blob};

-- Sessions that were blocked or released, with records that do not show it yet. They have no head.
CREATE TABLE sweeps (
    endpoint {key} NOT NULL,
    lane {key} NOT NULL,
    PRIMARY KEY (endpoint, lane)
);

-- The messages that wait for an outside job.
CREATE TABLE handoffs (
    id {id} PRIMARY KEY,
    deadline BIGINT NOT NULL
);
CREATE INDEX handoffs_by_deadline ON handoffs (deadline, id);

CREATE TABLE pauses (
    endpoint {key} PRIMARY KEY,
    paused_by {key} NOT NULL,
    paused_at BIGINT NOT NULL
);

CREATE TABLE timers (
    message_id {key} PRIMARY KEY,
    sender {key} NOT NULL,
    due BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    lane {key} NOT NULL,
    -- While it is being sent, or after that failed. Its lane is passed over until then.
    held_until BIGINT,
    is_being_sent BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    error {blob},
    -- JSON: its type, its lane as it was given, and its parcel.
    content {blob} NOT NULL
);
CREATE INDEX timers_by_due ON timers (sender, due, sequence);
CREATE INDEX timers_held ON timers (sender, held_until) WHERE held_until IS NOT NULL;

-- How many messages reached each final status in each hour since 1970, for the last two days.
CREATE TABLE outcomes (
    endpoint {key} NOT NULL,
    hour BIGINT NOT NULL,
    status {key} NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (endpoint, hour, status)
);

-- The bytes that a message had before an operator changed them. To the history an edit is a
-- resubmit, which every program can read; this names it by its position among the actions.
CREATE TABLE edits (
    id BIGINT NOT NULL,
    action BIGINT NOT NULL,
    replaced {blob} NOT NULL,
    PRIMARY KEY (id, action)
);

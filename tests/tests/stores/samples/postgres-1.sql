-- A store of version 1, as pg_dump writes it. It never changes.
CREATE SCHEMA nimbus;
CREATE TABLE nimbus.bodies (
    id bigint NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE nimbus.catalogs (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    catalog bytea NOT NULL
);
CREATE TABLE nimbus.counts (
    stream text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    endpoint text NOT NULL COLLATE pg_catalog."C",
    message_type text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE nimbus.failure_groups (
    id text NOT NULL COLLATE pg_catalog."C",
    endpoint text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE nimbus.heads (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL
);
CREATE SEQUENCE nimbus.message_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE nimbus.messages (
    id bigint NOT NULL,
    sequence bigint NOT NULL,
    received_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    lease_until bigint,
    starts bigint NOT NULL,
    kept_by_broker bigint NOT NULL,
    place bigint,
    status text NOT NULL COLLATE pg_catalog."C",
    stream text NOT NULL COLLATE pg_catalog."C",
    endpoint text NOT NULL COLLATE pg_catalog."C",
    message_id text NOT NULL COLLATE pg_catalog."C",
    message_type text NOT NULL COLLATE pg_catalog."C",
    session_key text COLLATE pg_catalog."C",
    conversation_id text COLLATE pg_catalog."C",
    lane text COLLATE pg_catalog."C",
    failure_group text COLLATE pg_catalog."C",
    history bytea,
    long_texts bytea
);
CREATE TABLE nimbus.nimbus_store (
    version bigint NOT NULL
);
CREATE TABLE nimbus.spans (
    endpoint text NOT NULL COLLATE pg_catalog."C",
    block bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL
);
INSERT INTO nimbus.bodies VALUES (1, '\x626f6479206f66206131');
INSERT INTO nimbus.bodies VALUES (2, '\x626f6479206f66206132');
INSERT INTO nimbus.bodies VALUES (3, '\x626f6479206f66206231');
INSERT INTO nimbus.bodies VALUES (4, '\x626f6479206f66206232');
INSERT INTO nimbus.bodies VALUES (5, '\x626f6479206f66206331');
INSERT INTO nimbus.bodies VALUES (6, '\x626f6479206f662065c3a900');
INSERT INTO nimbus.bodies VALUES (7, '\x626f6479206f66206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e6720');
INSERT INTO nimbus.catalogs VALUES ('billing', '\x7b0a202022666f726d6174223a20226e696d6275732d636174616c6f67222c0a20202276657273696f6e223a20312c0a202022636f6e73756d657273223a205b5d2c0a202022656e64706f696e7473223a205b5d2c0a2020226d65737361676573223a205b5d0a7d0a');
INSERT INTO nimbus.counts VALUES ('c4f05e22748c074e35667cff', 'Completed', 'billing', 'urn:message:Shop:Charge', 2);
INSERT INTO nimbus.counts VALUES ('c4f05e22748c074e35667cff', 'Pending', 'billing', 'urn:message:Shop:Charge', 3);
INSERT INTO nimbus.counts VALUES ('c4f05e22748c074e35667cff', 'Failed', 'billing', 'urn:message:Shop:Charge', 1);
INSERT INTO nimbus.counts VALUES ('c4f05e22748c074e35667cff', 'Deferred', 'billing', 'urn:message:Shop:Charge', 1);
INSERT INTO nimbus.failure_groups VALUES ('d1a44fa648309667f88817ae', 'billing', 1);
INSERT INTO nimbus.failure_groups VALUES ('c8b769e4b9e1a87636d69a9c', 'billing', 0);
INSERT INTO nimbus.heads VALUES ('billing', 'sb', 3);
INSERT INTO nimbus.messages VALUES (1, 1, 1700000000000000000, 1700000001000000000, NULL, 0, 0, 4, 'Failed', 'c4f05e22748c074e35667cff', 'billing', 'a1', 'urn:message:Shop:Charge', 'a', NULL, 'sa', 'd1a44fa648309667f88817ae', '\x7b22726561736f6e223a22636172642037206465636c696e6564222c22617474656d707473223a5b7b226e756d626572223a312c2266726f6d223a313730303030303030303030303030303030302c22746f223a313730303030303030313030303030303030302c22737563636565646564223a5b2273686f703a3a6e6f7465225d2c226572726f72223a2274696d656f7574227d5d7d', NULL);
INSERT INTO nimbus.messages VALUES (2, 2, 1700000000000000000, 1700000000000000000, NULL, 0, 0, 3, 'Deferred', 'c4f05e22748c074e35667cff', 'billing', 'a2', 'urn:message:Shop:Charge', 'a', NULL, 'sa', NULL, NULL, NULL);
INSERT INTO nimbus.messages VALUES (5, 5, 1700000000000000000, 1700000001000000000, NULL, 0, 0, NULL, 'Completed', 'c4f05e22748c074e35667cff', 'billing', 'c1', 'urn:message:Shop:Charge', 'c', NULL, NULL, NULL, NULL, NULL);
INSERT INTO nimbus.messages VALUES (6, 6, 1700000000000000000, 1700000000000000000, NULL, 0, 0, 1, 'Pending', 'c4f05e22748c074e35667cff', 'billing', 'e%C3%A9%00', 'urn:message:Shop:Charge', 'e', NULL, 'se', NULL, NULL, NULL);
INSERT INTO nimbus.messages VALUES (7, 7, 1700000000000000000, 1700000001000000000, NULL, 0, 0, NULL, 'Completed', 'c4f05e22748c074e35667cff', 'billing', '%#994ef62a3f93e3d3356a32e2e10687b9f946065ae2f581142d8cbce4bd05b1e2', 'urn:message:Shop:Charge', 'l', NULL, NULL, NULL, NULL, '\x7b22252339393465663632613366393365336433333536613332653265313036383762396639343630363561653266353831313432643863626365346264303562316532223a226c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e67206c6f6e6720227d');
INSERT INTO nimbus.messages VALUES (3, 3, 1700000000000000000, 1700000002000000000, NULL, 0, 0, 2, 'Pending', 'c4f05e22748c074e35667cff', 'billing', 'b1', 'urn:message:Shop:Charge', 'b', NULL, 'sb', NULL, '\x7b22726561736f6e223a226e6f222c22616374696f6e73223a5b7b226b696e64223a2272657375626d6974222c226279223a226f70657261746f72222c226174223a313730303030303030323030303030303030307d5d7d', NULL);
INSERT INTO nimbus.messages VALUES (4, 4, 1700000000000000000, 1700000000000000000, NULL, 0, 0, 2, 'Pending', 'c4f05e22748c074e35667cff', 'billing', 'b2', 'urn:message:Shop:Charge', 'b', NULL, 'sb', NULL, NULL, NULL);
INSERT INTO nimbus.nimbus_store VALUES (1);
INSERT INTO nimbus.spans VALUES ('billing', 0, 1700000000000000000, 1700000000000000000);
SELECT pg_catalog.setval('nimbus.message_ids', 7, true);
ALTER TABLE ONLY nimbus.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY nimbus.catalogs
    ADD CONSTRAINT catalogs_pkey PRIMARY KEY (endpoint);
ALTER TABLE ONLY nimbus.counts
    ADD CONSTRAINT counts_pkey PRIMARY KEY (stream, status);
ALTER TABLE ONLY nimbus.failure_groups
    ADD CONSTRAINT failure_groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY nimbus.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (lane, endpoint);
ALTER TABLE ONLY nimbus.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY nimbus.spans
    ADD CONSTRAINT spans_pkey PRIMARY KEY (endpoint, block);
CREATE INDEX heads_in_order ON nimbus.heads USING btree (endpoint, sequence);
CREATE INDEX messages_blocking ON nimbus.messages USING btree (endpoint, sequence) WHERE (place = 4);
CREATE INDEX messages_by_conversation ON nimbus.messages USING btree (conversation_id, stream, sequence) WHERE (conversation_id IS NOT NULL);
CREATE INDEX messages_by_failure ON nimbus.messages USING btree (failure_group, sequence) WHERE (failure_group IS NOT NULL);
CREATE UNIQUE INDEX messages_by_id ON nimbus.messages USING btree (message_id, endpoint);
CREATE INDEX messages_by_lane ON nimbus.messages USING btree (endpoint, lane, place, sequence) WHERE (lane IS NOT NULL);
CREATE INDEX messages_by_session ON nimbus.messages USING btree (session_key, stream, sequence) WHERE (session_key IS NOT NULL);
CREATE INDEX messages_by_status ON nimbus.messages USING btree (stream, status, sequence);
CREATE INDEX messages_leased ON nimbus.messages USING btree (endpoint, lease_until) WHERE (lease_until IS NOT NULL);

-- Rows as version 1 writes them. They never change: every later version must understand them.
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Book//0 00000000-0000-4000-8000-000000000001',
    '{"unsent-1":{"message_id":"00000000-0000-4000-8000-000000000001","parcels":[{"message-1":{"to":{"topic":{"name":"Test:Booked","kind":"event","bases":[]}},"envelope":"{\"messageId\":\"00000000-0000-4000-8000-000000000011\",\"messageType\":[\"urn:message:Test:Booked\"],\"message\":{\"key\":\"a\",\"number\":1}}","properties":{"message_id":"00000000-0000-4000-8000-000000000011"},"handler_of":null,"session_key":"a","due":null,"expires":null}}]}}', 4102444800000, NULL, 4102444800000);
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Ask//0 00000000-0000-4000-8000-000000000002',
    NULL, NULL, '{"answer-1":{"reply":{"urn":"urn:message:Test:Answer","body":"{\"number\":2}"},"handoff":null}}', 4102444800000);
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Noted/outbox_sqlite::system::note/0 00000000-0000-4000-8000-000000000003',
    NULL, NULL, NULL, 4102444800000);
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Noted/outbox_sqlite::system::again::note/0 00000000-0000-4000-8000-000000000003',
    NULL, NULL, NULL, 4102444800000);
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Noted/outbox_postgres::system::note/0 00000000-0000-4000-8000-000000000003',
    NULL, NULL, NULL, 4102444800000);
INSERT INTO nimbus_inbox (endpoint, mark, unsent, unsent_since, answer, keep_until) VALUES (
    'ledger', 'urn:message:Test:Noted/outbox_postgres::system::again::note/0 00000000-0000-4000-8000-000000000003',
    NULL, NULL, NULL, 4102444800000);
INSERT INTO nimbus_outbox (lane, summary, content, added_at) VALUES (
    'a', '', '{"message-1":{"to":{"topic":{"name":"Test:Booked","kind":"event","bases":[]}},"envelope":"{\"messageId\":\"00000000-0000-4000-8000-000000000004\",\"messageType\":[\"urn:message:Test:Booked\"],\"message\":{\"key\":\"a\",\"number\":4}}","properties":{"message_id":"00000000-0000-4000-8000-000000000004"},"handler_of":null,"session_key":"a","due":null,"expires":null}}', 0);
INSERT INTO nimbus_outbox (lane, summary, content, added_at) VALUES (
    '00000000-0000-4000-8000-000000000005', '', '{"message-1":{"to":{"topic":{"name":"Test:Booked","kind":"event","bases":[]}},"envelope":"{\"messageId\":\"00000000-0000-4000-8000-000000000005\",\"messageType\":[\"urn:message:Test:Booked\"],\"message\":{\"key\":\"a\",\"number\":5}}","properties":{"message_id":"00000000-0000-4000-8000-000000000005"},"handler_of":null,"session_key":"a","due":{"secs_since_epoch":4102444800,"nanos_since_epoch":0},"expires":null}}', 0);
INSERT INTO nimbus_outbox (lane, summary, content, added_at) VALUES (
    '00000000-0000-4000-8000-000000000006', '', '{"message-1":{"to":{"topic":{"name":"Test:Booked","kind":"event","bases":[]}},"envelope":"{\"messageId\":\"00000000-0000-4000-8000-000000000006\",\"messageType\":[\"urn:message:Test:Booked\"],\"message\":{\"key\":\"a\",\"number\":6}}","properties":{"message_id":"00000000-0000-4000-8000-000000000006"},"handler_of":null,"session_key":"a","due":{"secs_since_epoch":4102444800,"nanos_since_epoch":0},"expires":null}}', 0);
INSERT INTO nimbus_outbox (lane, summary, content, added_at) VALUES (
    '00000000-0000-4000-8000-000000000006', '', '{"cancel-1":"00000000-0000-4000-8000-000000000006"}', 0);

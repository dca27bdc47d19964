"""Microsoft's Python SDK on the double.

`python sdk.py WITH_TLS AUTHORITY_FILE WITHOUT_TLS`, given two connection strings.
"""

import sys

from azure.servicebus import ServiceBusClient, ServiceBusMessage
from azure.servicebus.exceptions import SessionCannotBeLockedError
from azure.servicebus.management import (
    CorrelationRuleFilter,
    ServiceBusAdministrationClient,
    SqlRuleFilter,
)

secure, authority, plain = sys.argv[1:]

with ServiceBusAdministrationClient.from_connection_string(
    secure, connection_verify=authority
) as admin:
    admin.create_queue("py-plain", lock_duration="PT20S")
    admin.create_queue("py-ordered", requires_session=True)
    admin.create_topic("py-news")
    for queue in ("py-plain", "py-ordered"):
        admin.create_subscription("py-news", queue, forward_to=queue)
        admin.delete_rule("py-news", queue, "$Default")
        wanted = CorrelationRuleFilter(properties={"a": "1"})
        admin.create_rule("py-news", queue, "a", filter=wanted)
    assert admin.get_queue("py-ordered").requires_session
    assert [rule.name for rule in admin.list_rules("py-news", "py-plain")] == ["a"]
    # For Nimbus to find.
    admin.create_subscription("nimbus.bus", "tap")
    admin.create_rule("nimbus.bus", "tap", "red", filter=SqlRuleFilter("color = 'red'"))

with ServiceBusClient.from_connection_string(plain, retry_total=0) as client:
    with client.get_topic_sender("py-news") as sender:
        sender.send_messages(ServiceBusMessage("unmatched", session_id="s"))
        sender.send_messages(
            ServiceBusMessage("hit", session_id="s", application_properties={"a": "1"})
        )
    with client.get_queue_receiver("py-plain") as receiver:
        [message] = receiver.receive_messages(max_wait_time=60)
        assert str(message) == "hit"
        receiver.renew_message_lock(message)
        receiver.complete_message(message)
    with client.get_queue_receiver("py-ordered", session_id="s") as receiver:
        [message] = receiver.receive_messages(max_wait_time=60)
        receiver.session.renew_lock()
        receiver.complete_message(message)
        try:
            with client.get_queue_receiver("py-ordered", session_id="s"):
                raise AssertionError("two receivers hold one session")
        except SessionCannotBeLockedError:
            pass

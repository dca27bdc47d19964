//! The scenarios that every [`Transport`](super::Transport) must pass.

#[doc(hidden)]
pub(crate) mod scenarios;
mod support;

/// Makes one `#[tokio::test]` per scenario of the transport conformance suite.
///
/// The expression is evaluated in each test, and may `.await`. It gives a closure that makes a new,
/// unstarted transport on every call; all of those share one empty broker. Attributes before it,
/// such as `#[ignore = "needs a broker"]`, go on every test. A scenario that the transport's
/// [`Abilities`](crate::transport::Abilities) rule out prints that it is skipped, and why.
///
/// ```
/// mod in_memory {
///     nimbus_core::transport_conformance!({
///         let queues = nimbus_core::transport::InMemory::new();
///         move || queues.clone()
///     });
/// }
/// ```
#[macro_export]
macro_rules! transport_conformance {
    (@each $attributes:tt $connect:expr; $($scenario:ident)*) => {
        $($crate::transport_conformance!(@one $attributes $connect; $scenario);)*
    };
    (@one [$($attribute:tt)*] $connect:expr; $scenario:ident) => {
        #[tokio::test]
        $($attribute)*
        async fn $scenario() {
            let connect = $connect;
            $crate::__private::transport_scenarios::$scenario(&connect).await;
        }
    };
    ($(#[$attribute:meta])+ $connect:expr) => {
        $crate::transport_conformance!(@all [$(#[$attribute])+] $connect);
    };
    (@all $attributes:tt $connect:expr) => {
        $crate::transport_conformance!(@each $attributes $connect;
            bytes_and_properties_arrive_unchanged
            a_queue_keeps_its_order
            each_subscriber_gets_one_copy_and_others_none
            a_command_must_reach_a_queue_and_an_event_need_not
            a_topic_outside_the_topology_reaches_its_bases
            messages_wait_for_a_late_receiver
            unacknowledged_messages_return_in_order
            an_unkeyed_queue_takes_messages_back_in_order
            one_slow_delivery_holds_up_no_others
            replicas_share_an_unkeyed_queue
            one_replica_at_a_time_reads_a_keyed_queue
            a_second_consumer_of_a_command_is_refused
            replies_reach_their_own_address
            error_and_skipped_keep_messages_whole
            a_handler_never_waits_for_room
            closing_ends_receivers_and_keeps_acknowledgements
        );
    };
    ($connect:expr) => {
        $crate::transport_conformance!(@all [] $connect);
    };
}

//! The suite that every [`Store`](super::Store) must pass.
//!
//! [`store_conformance!`](crate::store_conformance) makes one test per scenario, and
//! [`compare_with_memory`] looks for what the scenarios miss. A scenario for an ability that the
//! store does not offer passes, and says on standard error that it was skipped.
//!
//! ```
//! mod my_store {
//!     use nimbus_core::store::MemoryStore;
//!
//!     nimbus_core::store_conformance!(async { (MemoryStore::new(), ()) });
//! }
//! # fn main() {}
//! ```

mod actions;
mod admission;
mod claims;
mod content;
mod custody;
mod probe;
mod queries;
mod random;
mod sessions;
mod timers;

pub use random::compare_with_memory;

/// What the generated tests call.
#[doc(hidden)]
pub(crate) mod scenarios {
    use std::sync::Arc;

    use crate::store::Store;

    pub use super::probe::Probe;
    pub use super::{actions::*, admission::*, claims::*, content::*, queries::*, sessions::*};
    pub use super::{custody::*, timers::*};

    /// Runs one scenario on a runtime of its own.
    pub fn run<S: Store, Guard>(
        make: impl Future<Output = (S, Guard)>,
        scenario: impl AsyncFnOnce(Probe),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        runtime.expect("cannot start a runtime").block_on(async {
            let (store, _guard) = make.await;
            scenario(Probe::new(Arc::new(store))).await;
        });
    }
}

/// Makes one test for each scenario of the [`Store` suite](crate::store::conformance).
///
/// Its argument is a future of an empty store, and of anything that must live as long as the test,
/// such as a temporary folder. The store must keep history for more than a day and less than a
/// century. Attributes before the future, such as `#[ignore]`, go on every test.
#[macro_export]
macro_rules! store_conformance {
    (@each $attributes:tt $make:expr; $($scenario:ident)*) => {
        $($crate::store_conformance!(@one $attributes $make; $scenario);)*
    };
    (@one [$($attribute:tt)*] $make:expr; $scenario:ident) => {
        #[test]
        $($attribute)*
        fn $scenario() {
            $crate::__private::store_scenarios::run($make, $crate::__private::store_scenarios::$scenario);
        }
    };
    (@with [$($attributes:tt)*] #[$attribute:meta] $($rest:tt)+) => {
        $crate::store_conformance!(@with [$($attributes)* #[$attribute]] $($rest)+);
    };
    (@with $attributes:tt $make:expr) => {
        $crate::store_conformance!(@each $attributes $make;
            a_new_id_runs_and_is_recorded
            a_live_record_runs_again_when_redelivered
            any_other_known_id_is_a_duplicate
            a_message_that_a_broker_kept_runs_when_it_returns
            endpoints_share_nothing
            a_batch_applies_in_order
            a_repeated_batch_adds_nothing
            starts_add_up_until_a_run_ends
            attempts_and_outcomes_are_recorded
            changes_to_finished_or_unknown_records_are_ignored
            registering_twice_disturbs_nothing
            a_blocking_failure_defers_the_later_records
            unordered_records_are_outside_their_session
            a_failure_that_does_not_block_leaves_its_session
            parking_takes_the_later_records_and_holds_the_session
            a_session_is_held_until_its_last_parked_record_ends
            a_redelivery_into_a_held_session_is_parked
            deferred_records_lose_their_leases
            a_session_is_blocked_until_its_last_blocker_goes
            arrivals_that_race_an_operator_keep_their_order
            a_claim_takes_only_parked_records
            a_claim_takes_records_in_order_of_arrival
            a_claim_takes_few_records_from_one_session
            any_lease_keeps_a_session_from_other_claims
            an_expired_lease_is_taken_over
            a_claim_renews_the_leases_that_it_holds
            an_ended_lease_is_not_renewed
            an_unordered_record_has_a_lease_of_its_own
            concurrent_claims_never_share_a_session
            resubmit_releases_the_session_in_order
            skip_releases_the_session_without_its_blocker
            skipping_a_deferred_record_leaves_the_session_blocked
            every_failure_can_be_resubmitted_or_skipped
            an_action_that_is_not_allowed_changes_nothing
            actions_are_recorded
            an_action_on_an_outdated_view_is_refused
            concurrent_operators_act_once
            every_filter_matches_exactly
            time_filters_include_the_start_and_not_the_end
            pages_cover_every_record_once
            prune_drops_old_history_and_nothing_unresolved
            a_sequence_is_never_used_again
            any_bytes_are_kept_whole
            odd_texts_are_kept_and_told_apart
            huge_texts_are_kept_and_told_apart
            a_batch_can_be_large
            a_replica_learns_how_many_peers_it_has
            a_session_stays_with_its_living_owner
            a_dead_replicas_records_run_from_the_store
            a_deposed_replica_changes_nothing
            what_an_owner_does_not_hold_comes_to_it_again
            a_released_record_is_anyones_at_once
            a_waiting_record_holds_its_session_until_it_is_due
            a_claim_goes_across_lanes_before_it_goes_down_one
            a_refused_request_is_over
            a_handoff_ends_once
            a_long_session_is_blocked_and_released_whole
            timers_come_due_in_order
            a_taken_timer_holds_its_lane
            only_a_waiting_timer_can_be_cancelled
            concurrent_takers_never_share_a_timer
        );
    };
    ($($input:tt)+) => {
        $crate::store_conformance!(@with [] $($input)+);
    };
}

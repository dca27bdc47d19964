//! Entries that keep coming while processes come and go.

use nimbus_tests::drill::Audit;

use super::*;

pub const ACCOUNTS: u32 = 20;
/// How many rounds may wait, so that a slow machine gets no more work than a fast one.
const MOST_AHEAD: u32 = 5;

pub struct Traffic<'a> {
    site: &'a Site,
    pub audit: Audit,
    /// The number of each account's next entry.
    pub next: u32,
    /// How many follow-ups come of entries that the test sends itself.
    pub others: u32,
}

impl<'a> Traffic<'a> {
    pub fn new(site: &'a Site) -> Self {
        Self {
            site,
            audit: Audit::default(),
            next: 0,
            others: 0,
        }
    }

    async fn send_round(&mut self) {
        let script = Script {
            sleeps_millis: 20,
            ..Script::default()
        };
        let posts = (0..ACCOUNTS).map(|account| self.site.post(account, self.next, script.clone()));
        futures_util::future::join_all(posts).await;
        self.next += 1;
    }

    /// Sends for as long as `change` takes and a little longer, and waits for all follow-ups.
    pub async fn during<T>(&mut self, change: impl Future<Output = T>) -> T {
        let mut change = std::pin::pin!(futures_util::future::maybe_done(change));
        let mut rounds_left = 5;
        while rounds_left > 0 {
            self.audit.catch_up(&self.site.journal);
            if self.next <= self.audit.handled(Stream::FollowUps) / ACCOUNTS + MOST_AHEAD {
                self.send_round().await;
            }
            let pause = Duration::from_millis(50);
            rounds_left -= u32::from(tokio::time::timeout(pause, change.as_mut()).await.is_ok());
        }
        let sent = self.next * ACCOUNTS + self.others;
        self.audit
            .until_handled(&self.site.journal, Stream::FollowUps, sent)
            .await;
        change.take_output().unwrap()
    }
}

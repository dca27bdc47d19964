//! One process that keeps making requests, and is never restarted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use nimbus_core::Error;
use tokio::task::JoinHandle;

use super::broker::Line;
use super::contracts::AskBalance;
use super::*;

/// Above those of the entries.
const FIRST_ACCOUNT: u32 = 1_000_000;

pub struct Requests {
    answered: Arc<AtomicU32>,
    failed: Arc<AtomicU32>,
    asking: JoinHandle<()>,
}

impl Requests {
    pub async fn start(line: Line) -> Self {
        let builder = Bus::builder().transport(RabbitMq::new(&line.url));
        let builder = builder.request_timeout(Duration::from_secs(10));
        let bus = builder.send_only::<Teller>().start().await.unwrap();
        let (answered, failed) = <(Arc<AtomicU32>, Arc<AtomicU32>)>::default();
        let counts = [&answered, &failed].map(Arc::clone);
        let asking = tokio::spawn(async move {
            let (_line, [answered, failed]) = (line, counts);
            for account in FIRST_ACCOUNT.. {
                let script = Script::default();
                let count = match bus.request(AskBalance { account, script }).await {
                    Ok(balance) if balance.account == account => &answered,
                    Err(Error::Timeout { .. } | Error::Transport(_)) => &failed,
                    other => panic!("{account}: {:?}", other.map(|balance| balance.account)),
                };
                count.fetch_add(1, Ordering::Relaxed);
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
        Self {
            answered,
            failed,
            asking,
        }
    }

    pub fn answered(&self) -> u32 {
        self.answered.load(Ordering::Relaxed)
    }

    /// Waits for the answer to a request that has not been made yet.
    pub async fn until_answered(&self, journal: &Journal) {
        let enough = self.answered() + 2;
        let answered = async || {
            assert!(!self.asking.is_finished(), "a request went wrong");
            self.answered() >= enough
        };
        journal.until("a request is answered", answered).await;
    }

    pub async fn finish(self, journal: &Journal) -> String {
        self.until_answered(journal).await;
        self.asking.abort();
        let failed = self.failed.load(Ordering::Relaxed);
        format!(", {} requests answered and {failed} not", self.answered())
    }
}

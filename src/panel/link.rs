//! The panel's connection to its run. Threads do the waiting, so the window never does.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::snapshot;
use crate::control::protocol::{Answer, Detail, Request, Topic};
use crate::control::{Activity, Client, State};
use crate::error::Result;

pub const RECONNECT_PERIOD: Duration = Duration::from_millis(500);

pub enum News {
    /// `None` while the run cannot be reached.
    State(Option<Box<State>>),
    Activity(Activity),
    Answer(Box<Result<Answer>>),
    UrgentAnswer(Box<Result<Answer>>),
}

struct Waiting {
    /// A later request with the same key takes this one's place.
    key: Option<String>,
    request: Request,
}

pub struct Link {
    client: Client,
    report: Sender<News>,
    news: Receiver<News>,
    to_worker: Sender<Request>,
    /// The worker gets one request at a time, so that a slider's stale values can still be dropped here.
    waiting: VecDeque<Waiting>,
    is_asking: bool,
    /// The subscription to the activity lasts for as long as this does.
    wants_activity: Option<Arc<()>>,
}

impl Link {
    pub fn open(client: Client) -> Self {
        let (report, news) = unbounded();
        let (to_worker, requests) = unbounded();
        let link = Self {
            client,
            report,
            news,
            to_worker,
            waiting: VecDeque::new(),
            is_asking: false,
            wants_activity: None,
        };
        link.spawn(follow_state);
        link.spawn(move |client, report| work_off(&requests, client, report));
        link
    }

    fn spawn(&self, work: impl FnOnce(&Client, &Sender<News>) + Send + 'static) {
        let client = self.client.clone();
        let report = self.report.clone();
        let _ = thread::Builder::new()
            .name("panel".into())
            .spawn(move || work(&client, &report));
    }

    pub fn follow_activity(&mut self, is_wanted: bool) {
        if !is_wanted {
            self.wants_activity = None;
        } else if self.wants_activity.is_none() {
            let wanted = Arc::downgrade(self.wants_activity.insert(Arc::new(())));
            self.spawn(move |client, report| follow_activity(&wanted, client, report));
        }
    }

    /// Requests are carried out in order.
    pub fn send(&mut self, key: Option<String>, request: Request) {
        if key.is_some() {
            self.waiting.retain(|other| other.key != key);
        }
        self.waiting.push_back(Waiting { key, request });
        self.ask_next();
    }

    /// For a request that must not wait behind a slow one, such as a pause.
    pub fn send_at_once(&self, request: Request) {
        self.spawn(move |client, report| {
            _ = report.send(News::UrgentAnswer(Box::new(client.ask(&request))))
        });
    }

    fn ask_next(&mut self) {
        if !self.is_asking
            && let Some(next) = self.waiting.pop_front()
        {
            self.is_asking = self.to_worker.send(next.request).is_ok();
        }
    }

    pub fn is_busy(&self) -> bool {
        self.is_asking
    }

    pub fn take_news(&mut self) -> Option<News> {
        let news = self.news.try_recv().ok()?;
        if matches!(news, News::Answer(_)) {
            self.is_asking = false;
            self.ask_next();
        }
        Some(news)
    }
}

fn work_off(requests: &Receiver<Request>, client: &Client, report: &Sender<News>) {
    for request in requests {
        let answer = client
            .ask_with_picture(&request)
            .and_then(|(mut answer, picture)| {
                if matches!(request, Request::Tune(_)) {
                    // A slider would bring one at each step, and the badges tell what it has uncovered.
                    answer.warnings.clear();
                } else if matches!(request, Request::Snapshot) {
                    answer.detail = Detail::SavedTo(snapshot::save(&picture)?);
                }
                Ok(answer)
            });
        let _ = report.send(News::Answer(Box::new(answer)));
    }
}

/// It ends at the first change after the panel has gone.
fn follow_state(client: &Client, report: &Sender<News>) {
    loop {
        if let Ok((first, mut updates)) = client.subscribe(Topic::State) {
            let later = std::iter::from_fn(|| updates.next().ok());
            for state in [first].into_iter().chain(later) {
                if report.send(News::State(Some(Box::new(state)))).is_err() {
                    return;
                }
            }
        }
        if report.send(News::State(None)).is_err() {
            return;
        }
        thread::sleep(RECONNECT_PERIOD);
    }
}

fn follow_activity(wanted: &Weak<()>, client: &Client, report: &Sender<News>) {
    let is_wanted = || wanted.strong_count() > 0;
    while is_wanted() {
        let Ok((_, mut updates)) = client.subscribe(Topic::Activity) else {
            thread::sleep(RECONNECT_PERIOD);
            continue;
        };
        while let Ok(activity) = updates.next()
            && is_wanted()
        {
            let _ = report.send(News::Activity(activity));
        }
    }
}

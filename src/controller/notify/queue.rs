//! The order and the pace of the messages for one sink. The caller supplies the time.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use super::sink::SinkFormat;

pub const MAX_PER_NAMESPACE: usize = 1000;
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// A message that the queue has accepted. Whoever takes it out gives it back with `finish` or `retry`.
pub struct Ticket<T> {
    pub message: T,
    pub failures: u32,
    namespace: Arc<str>,
    /// Tickets are numbered in order of arrival, which is also the order of their deadlines.
    number: u64,
    deadline: Instant,
    due: Instant,
}

pub struct SinkQueue<T> {
    max_in_flight: usize,
    /// The time from the end of one request to the start of the next.
    spacing: Duration,
    paused_until: Instant,
    in_flight: usize,
    arrivals: u64,
    /// These are the tickets that are not in flight. Each is listed in either `delayed` or `ready`.
    waiting: BTreeMap<u64, Ticket<T>>,
    delayed: BTreeSet<(Instant, u64)>,
    ready: BTreeSet<(Arc<str>, u64)>,
    last_served: Arc<str>,
    /// This counts each namespace's tickets, with those in flight.
    held: HashMap<Arc<str>, usize>,
}

impl<T> SinkQueue<T> {
    pub fn new(format: SinkFormat, now: Instant) -> Self {
        let (max_in_flight, spacing) = match format {
            SinkFormat::CloudEvents => (8, Duration::ZERO),
            SinkFormat::Slack => (1, Duration::from_secs(1)),
        };
        Self {
            max_in_flight,
            spacing,
            // The last leader may have sent a message a moment ago.
            paused_until: now + spacing,
            in_flight: 0,
            arrivals: 0,
            waiting: BTreeMap::new(),
            delayed: BTreeSet::new(),
            ready: BTreeSet::new(),
            last_served: Arc::default(),
            held: HashMap::new(),
        }
    }

    /// Gives the message back if its namespace has no more room.
    pub fn push(&mut self, namespace: Arc<str>, message: T, now: Instant) -> Result<(), T> {
        let held = self.held.entry(namespace.clone()).or_default();
        if *held == MAX_PER_NAMESPACE {
            return Err(message);
        }
        *held += 1;
        self.arrivals += 1;
        self.delay(Ticket {
            message,
            failures: 0,
            namespace,
            number: self.arrivals,
            deadline: now + GIVE_UP_AFTER,
            due: now,
        });
        Ok(())
    }

    /// Takes out the message to send now: the oldest that is due in the namespace whose turn it is.
    pub fn take_due(&mut self, now: Instant) -> Option<Ticket<T>> {
        if self.in_flight == self.max_in_flight || now < self.paused_until {
            return None;
        }
        while let Some(&(due, number)) = self.delayed.first()
            && due <= now
        {
            self.delayed.pop_first();
            let namespace = self.waiting.get(&number)?.namespace.clone();
            self.ready.insert((namespace, number));
        }
        let mut later_namespaces = self.ready.range((self.last_served.clone(), u64::MAX)..);
        let (namespace, number) = later_namespaces.next().or(self.ready.first())?.clone();
        self.last_served = namespace;
        self.in_flight += 1;
        self.remove(number)
    }

    /// Takes out a message whose time is up.
    pub fn take_expired(&mut self, now: Instant) -> Option<T> {
        let (&number, oldest) = self.waiting.first_key_value()?;
        if now < oldest.deadline {
            return None;
        }
        let ticket = self.remove(number)?;
        Some(self.release(ticket))
    }

    pub fn finish(&mut self, ticket: Ticket<T>, now: Instant) -> T {
        self.end_request(Duration::ZERO, now);
        self.release(ticket)
    }

    /// `retry_after` is the delay that the sink asked for. It is about the sink's load, so it holds up all messages.
    pub fn retry(&mut self, mut ticket: Ticket<T>, retry_after: Duration, now: Instant) {
        self.end_request(retry_after.min(GIVE_UP_AFTER), now);
        ticket.due = now + LONGEST_RETRY.min(FIRST_RETRY * (1 << ticket.failures.min(16)));
        ticket.failures += 1;
        self.delay(ticket);
    }

    /// When a message is next due or expires, unless a request ends before that.
    pub fn next_wake(&self) -> Option<Instant> {
        let expiry = self.waiting.first_key_value()?.1.deadline;
        if self.in_flight == self.max_in_flight {
            return Some(expiry);
        }
        let due = match self.delayed.first() {
            Some((due, _)) if self.ready.is_empty() => self.paused_until.max(*due),
            _ => self.paused_until,
        };
        Some(due.min(expiry))
    }

    fn end_request(&mut self, pause: Duration, now: Instant) {
        self.in_flight -= 1;
        self.paused_until = self.paused_until.max(now + pause.max(self.spacing));
    }

    fn delay(&mut self, ticket: Ticket<T>) {
        self.delayed.insert((ticket.due, ticket.number));
        self.waiting.insert(ticket.number, ticket);
    }

    fn remove(&mut self, number: u64) -> Option<Ticket<T>> {
        let ticket = self.waiting.remove(&number)?;
        self.delayed.remove(&(ticket.due, number));
        self.ready.remove(&(ticket.namespace.clone(), number));
        Some(ticket)
    }

    fn release(&mut self, ticket: Ticket<T>) -> T {
        if let Some(held) = self.held.get_mut(&ticket.namespace) {
            *held -= 1;
            if *held == 0 {
                self.held.remove(&ticket.namespace);
            }
        }
        ticket.message
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Played {
        /// Each message with the second at which it was sent.
        tries: Vec<(&'static str, u64)>,
        expired: Vec<(&'static str, u64)>,
    }

    /// Plays the queue until it is empty. A message's first letter is its namespace. `refuse` is given the message and its
    /// failures so far, and returns the seconds of `Retry-After` if the try fails.
    fn play(format: SinkFormat, messages: &[&'static str], refuse: impl Fn(&str, u32) -> Option<u64>) -> Played {
        let start = Instant::now();
        let mut queue = SinkQueue::new(format, start);
        for message in messages {
            queue.push(message[..1].into(), *message, start).unwrap();
        }
        let mut played = Played::default();
        while let Some(now) = queue.next_wake() {
            let second = (now - start).as_secs();
            if let Some(message) = queue.take_expired(now) {
                played.expired.push((message, second));
                continue;
            }
            let ticket = queue.take_due(now).expect("the queue woke for nothing");
            played.tries.push((ticket.message, second));
            match refuse(ticket.message, ticket.failures) {
                Some(seconds) => queue.retry(ticket, Duration::from_secs(seconds), now),
                None => _ = queue.finish(ticket, now),
            }
        }
        assert!(queue.held.is_empty() && queue.ready.is_empty() && queue.delayed.is_empty());
        played
    }

    #[test]
    fn namespaces_take_turns_and_slack_gets_one_message_a_second() {
        let played = play(SinkFormat::Slack, &["a1", "a2", "a3", "b1", "c1", "c2"], |_, _| None);
        assert_eq!(
            played.tries,
            [("a1", 1), ("b1", 2), ("c1", 3), ("a2", 4), ("c2", 5), ("a3", 6)]
        );
    }

    #[test]
    fn a_refused_message_backs_off_for_an_hour_and_holds_up_no_other() {
        let played = play(SinkFormat::CloudEvents, &["a1", "a2"], |message, _| {
            (message == "a1").then_some(0)
        });
        assert_eq!(
            played.tries[..5],
            [("a1", 0), ("a2", 0), ("a1", 1), ("a1", 3), ("a1", 7)]
        );
        assert_eq!(played.tries[played.tries.len() - 2..], [("a1", 3211), ("a1", 3511)]);
        assert_eq!(played.expired, [("a1", 3600)]);
    }

    #[test]
    fn retry_after_pauses_the_whole_sink_but_moves_no_deadline() {
        let first_try_asks_for = |seconds| {
            play(SinkFormat::CloudEvents, &["a1", "b1"], move |message, failures| {
                (message == "a1" && failures == 0).then_some(seconds)
            })
        };
        assert_eq!(first_try_asks_for(30).tries, [("a1", 0), ("b1", 30), ("a1", 30)]);
        assert_eq!(first_try_asks_for(u64::MAX).expired, [("a1", 3600), ("b1", 3600)]);
    }

    #[test]
    fn a_full_namespace_takes_no_room_from_another() {
        let now = Instant::now();
        let mut queue = SinkQueue::new(SinkFormat::CloudEvents, now);
        (0..MAX_PER_NAMESPACE).for_each(|number| queue.push("a".into(), number, now).unwrap());
        let in_flight = queue.take_due(now).unwrap();

        assert_eq!(queue.push("a".into(), 7, now), Err(7));
        assert_eq!(queue.push("b".into(), 7, now), Ok(()));
        queue.finish(in_flight, now);
        assert_eq!(queue.push("a".into(), 7, now), Ok(()));
    }

    #[test]
    fn a_sink_that_hangs_has_only_so_many_requests() {
        for (format, most) in [(SinkFormat::Slack, 1), (SinkFormat::CloudEvents, 8)] {
            let now = Instant::now();
            let mut queue = SinkQueue::new(format, now);
            (0..20).for_each(|number| queue.push("a".into(), number, now).unwrap());
            assert_eq!(std::iter::from_fn(|| queue.take_due(now + LONGEST_RETRY)).count(), most);
            assert_eq!(queue.next_wake(), Some(now + GIVE_UP_AFTER));
        }
    }
}

//! Reads a list page by page, in pages that fit both memory and the link.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::{Client, api::ListParams, core::ListMeta};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep};

use super::request::{self, REQUEST_TIMEOUT};
use crate::{api_error::ApiError, cache::Collection};

/// A larger page is given up, so that a kind with huge objects cannot fill memory.
const MAX_PAGE_BYTES: usize = 16 << 20;
/// A page that is given up is asked for again with this many times fewer objects.
const SHRINK_FACTOR: u32 = 8;

/// One page of a list. Unlike those of kube's `ObjectList`, its items may be borrowed text, or any part of an object.
#[derive(Deserialize)]
pub struct ListPage<T> {
    #[serde(default)]
    pub metadata: ListMeta,
    pub items: Option<Vec<T>>,
}

/// What a list holds of each object.
#[derive(Clone, Copy)]
pub enum Content {
    Whole,
    Metadata,
}

/// The requests of one list. Each list begins with full pages again, so that one broken connection leaves no mark.
pub struct Pager<'a> {
    client: &'a Client,
    collection: &'a Collection,
    content: Content,
    page_size: u32,
    page_timeout: Duration,
    /// How long a page is asked for again while the apiserver throttles it.
    throttling_timeout: Duration,
}

impl<'a> Pager<'a> {
    pub fn new(client: &'a Client, collection: &'a Collection, content: Content, page_size: u32) -> Self {
        Self {
            client,
            collection,
            content,
            page_size,
            page_timeout: REQUEST_TIMEOUT,
            throttling_timeout: Duration::ZERO,
        }
    }

    pub fn with_page_timeout(self, page_timeout: Duration) -> Self {
        Self { page_timeout, ..self }
    }

    /// This is for a list that no loop of its own repeats.
    #[cfg(feature = "cli")]
    pub fn despite_throttling(self) -> Self {
        Self {
            throttling_timeout: request::THROTTLING_TIMEOUT,
            ..self
        }
    }

    /// Hands each item of the list to `take`, and returns the list's resourceVersion.
    pub async fn for_each<T: DeserializeOwned>(mut self, mut take: impl FnMut(T)) -> Result<Option<String>, ApiError> {
        let mut token = String::new();
        loop {
            let page: ListPage<T> = serde_json::from_slice(&self.page(&token).await?)?;
            page.items.into_iter().flatten().for_each(&mut take);
            token = page.metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                return Ok(page.metadata.resource_version);
            }
        }
    }

    /// Returns the text of one page. `continue_token` is empty for the first.
    ///
    /// A page that begins to arrive and does not finish is asked for with fewer objects. Waiting longer would not help:
    /// the apiserver itself cuts a list after 60s, so on a slow link the same page would fail for ever.
    pub async fn page(&mut self, continue_token: &str) -> Result<Vec<u8>, ApiError> {
        let mut began = Instant::now();
        loop {
            let mut bytes = Vec::new();
            let outcome = request::within(self.page_timeout, self.receive(continue_token, &mut bytes)).await;
            match outcome {
                Ok(PageExtent::Complete) => return Ok(bytes),
                Ok(PageExtent::TooLarge) => {}
                Err(error) if !bytes.is_empty() && self.can_shrink() => {
                    let path = request::builder(self.collection).url_path;
                    tracing::warn!(path, failure = %error, "a page did not finish, so fewer objects are asked for");
                }
                Err(error) if error.is_throttled() && began.elapsed() < self.throttling_timeout => {
                    sleep(error.retry_after()).await;
                    continue;
                }
                Err(error) => return Err(error),
            }
            self.page_size = self.page_size.div_ceil(SHRINK_FACTOR);
            began = Instant::now();
        }
    }

    async fn receive(&self, continue_token: &str, bytes: &mut Vec<u8>) -> Result<PageExtent, ApiError> {
        let params = ListParams {
            limit: Some(self.page_size),
            continue_token: request::non_empty(continue_token),
            field_selector: request::non_empty(&self.collection.field_selector),
            label_selector: request::non_empty(&self.collection.label_selector),
            ..ListParams::default()
        };
        let builder = request::builder(self.collection);
        let list = match self.content {
            Content::Whole => builder.list(&params)?,
            Content::Metadata => builder.list_metadata(&params)?,
        };
        let mut body = request::open(self.client, list).await?;
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
            // A server may ignore the page size, and then there is no other way than to read it all.
            if bytes.len() > MAX_PAGE_BYTES && self.can_shrink() {
                return Ok(PageExtent::TooLarge);
            }
        }
        Ok(PageExtent::Complete)
    }

    fn can_shrink(&self) -> bool {
        self.page_size > 1
    }
}

enum PageExtent {
    Complete,
    TooLarge,
}

#[cfg(test)]
mod tests {
    use std::{
        convert::Infallible,
        io,
        sync::{Arc, Mutex},
    };

    use futures::{StreamExt, stream};
    use http::{Request, Response};
    use http_body_util::StreamBody;
    use hyper::body::{Bytes, Frame};

    use super::*;

    #[derive(Clone, Copy)]
    enum Answer {
        Complete,
        Huge,
        /// The first bytes arrive, and the rest never does.
        Unfinished,
        Cut,
        Nothing,
    }

    /// Lists from a server that gives each page size this answer. Returns the outcome and the sizes that were asked for.
    async fn list(answer: fn(u32) -> Answer) -> (Result<Option<String>, ApiError>, Vec<u32>) {
        let sizes = Arc::new(Mutex::new(Vec::new()));
        let asked = sizes.clone();
        let server = tower::service_fn(move |request: Request<kube::client::Body>| {
            let (_, limit) = request.uri().query().unwrap().split_once("limit=").unwrap();
            let size = limit.parse().unwrap();
            asked.lock().unwrap().push(size);
            let data = |text: String| stream::iter([Ok(Frame::data(Bytes::from(text)))]);
            let page = r#"{"metadata": {"resourceVersion": "7"}, "items": []}"#;
            let frames = match answer(size) {
                Answer::Complete => data(page.into()).boxed(),
                Answer::Huge => data(" ".repeat(MAX_PAGE_BYTES) + page).boxed(),
                Answer::Unfinished => data("{".into()).chain(stream::pending()).boxed(),
                Answer::Cut => data("{".into())
                    .chain(stream::iter([Err(io::Error::other("cut"))]))
                    .boxed(),
                Answer::Nothing => stream::pending().boxed(),
            };
            std::future::ready(Ok::<_, Infallible>(Response::new(StreamBody::new(frames))))
        });
        let collection = Collection {
            api_version: "v1".into(),
            resource: "configmaps".into(),
            namespace: String::new(),
            field_selector: String::new(),
            label_selector: String::new(),
        };
        let client = Client::new(server, "default");
        let pager = Pager::new(&client, &collection, Content::Whole, 250);
        let outcome = pager.for_each(|()| {}).await;
        (outcome, sizes.lock().unwrap().clone())
    }

    #[tokio::test(start_paused = true)]
    async fn a_page_that_is_too_large_too_slow_or_cut_is_asked_for_with_fewer_objects() {
        let answers: [fn(u32) -> Answer; 3] = [
            |size| if size > 4 { Answer::Huge } else { Answer::Complete },
            |size| if size > 4 { Answer::Unfinished } else { Answer::Complete },
            |size| if size > 4 { Answer::Cut } else { Answer::Complete },
        ];
        for answer in answers {
            assert_eq!(list(answer).await, (Ok(Some("7".into())), vec![250, 32, 4]));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_page_of_one_object_is_read_whatever_its_size_and_fails_if_it_does_not_finish() {
        let sizes = vec![250, 32, 4, 1];

        assert_eq!(list(|_| Answer::Huge).await, (Ok(Some("7".into())), sizes.clone()));
        let timeout = ApiError::Timeout(REQUEST_TIMEOUT);
        assert_eq!(list(|_| Answer::Unfinished).await, (Err(timeout), sizes));
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_sends_nothing_is_reported_at_the_first_timeout() {
        let timeout = ApiError::Timeout(REQUEST_TIMEOUT);

        assert_eq!(list(|_| Answer::Nothing).await, (Err(timeout), vec![250]));
    }
}

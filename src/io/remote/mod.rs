//! Objects on servers, over HTTP and S3.
//!
//! A request takes a thousand times as long as a read, so what matters is how many are in flight.
//! Fields say what they will read when they are asked its cost (`foresight`). Those ranges are
//! merged, fetched by a pool of threads (`pool`), and found at hand by the reads that follow.

mod address;
mod agent;
mod foresight;
mod login;
mod object;
mod pool;
mod request;
mod s3;
mod traffic;

pub use address::{Address, is_url, without_secrets};
pub use foresight::{Foreseen, Held, Want, defer, forecast, foresee, hold, note, read_ahead};
pub use object::{Part, RemoteBytes, RemoteObject};
pub use pool::concurrently;
pub use request::RequestFailure;
pub use s3::list;
pub use traffic::Traffic;

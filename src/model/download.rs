//! Fetching a model from its publisher.

use std::io::{self, Read};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const TOTAL_TIMEOUT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The bytes at `address`, up to one more than `expected_bytes`. `announce` is called once the server has answered.
pub fn get(address: &str, expected_bytes: u64, announce: impl FnOnce()) -> io::Result<Vec<u8>> {
    let request = ureq::get(address)
        .config()
        .timeout_global(Some(TOTAL_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .build();
    let body = request
        .call()
        .map_err(ureq::Error::into_io)?
        .into_body()
        .into_reader();
    announce();
    let style = ProgressStyle::with_template("[{bar:20}] {bytes} of {total_bytes}")
        .expect("the template is valid");
    let bar = ProgressBar::new(expected_bytes).with_style(style.progress_chars("=> "));
    let mut bytes = Vec::new();
    let read = bar
        .wrap_read(body)
        .take(expected_bytes + 1)
        .read_to_end(&mut bytes);
    bar.finish_and_clear();
    read?;
    Ok(bytes)
}

//! Messages to the service manager, which is systemd. Where there is none they do nothing.

use sd_notify::NotifyState;

pub fn report_ready() {
    let _ = sd_notify::notify(&[NotifyState::Ready]);
}

/// The reload lasts until the next `report_ready`.
pub fn report_reloading() {
    if let Ok(now) = NotifyState::monotonic_usec_now() {
        let _ = sd_notify::notify(&[NotifyState::Reloading, now]);
    }
}

pub fn report_stopping() {
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
}

/// Pings the manager's watchdog, if it has one.
pub fn report_alive() {
    if sd_notify::watchdog_enabled().is_some() {
        let _ = sd_notify::notify(&[NotifyState::Watchdog]);
    }
}

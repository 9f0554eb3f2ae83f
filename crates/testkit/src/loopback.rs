//! A server on loopback.

use axum::Router;
use axum::serve::ListenerExt;
use tokio::sync::oneshot;

/// It runs on a thread of its own, so a test may block on a child process, and stops when dropped.
pub(crate) struct Server {
    _stop: oneshot::Sender<()>,
}

impl Server {
    /// `router` is given the server's URL.
    pub fn start(router: impl FnOnce(String) -> Router) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let router = router(format!("http://{}", listener.local_addr().unwrap()));
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
                tokio::select! { _ = axum::serve(listener, router) => {}, _ = stopped => {} }
            });
        });
        Self { _stop: stop }
    }
}

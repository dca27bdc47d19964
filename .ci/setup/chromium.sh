# The console's tests drive headless Chromium through `chromedriver`, found on the PATH. One reaches
# the console through nginx with TLS, and one checks its metrics with `promtool`.
apt_install chromium chromium-driver nginx-light openssl prometheus

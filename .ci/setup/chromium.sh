# The console's browser test drives headless Chromium through `chromedriver`, found on the PATH.
apt_install chromium chromium-driver

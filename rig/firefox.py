"""This module drives Debian's Firefox through Selenium, since Playwright needs a Firefox of its own."""

import os
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from rig.servers import PulseAudio, program

_PATIENCE_SECONDS = 120  # It only ends a hang.


@contextmanager
def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    with PulseAudio() as sound:
        service = webdriver.FirefoxService(
            program("geckodriver"), env=os.environ | {"PULSE_SERVER": sound.url}
        )
        with webdriver.Firefox(options, service) as driver:
            driver.set_window_size(1280, 1000)
            driver.set_script_timeout(_PATIENCE_SECONDS)
            yield FirefoxPage(driver)


class FirefoxPage:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector, text=""):
        """Wait for an element that fits the selector and shows the text."""

        def first(driver):
            found = driver.find_elements(By.CSS_SELECTOR, selector)
            return next((element for element in found if not text or text in element.text), None)

        wait = WebDriverWait(self.driver, _PATIENCE_SECONDS, 0.05, [StaleElementReferenceException])
        return wait.until(first, f"No {selector} shows {text!r}.")

    def type(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

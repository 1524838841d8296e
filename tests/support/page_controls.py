"""The page's controls, as the browser tests find them."""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def box(page):
    return page.get_by_label("Message", exact=True)


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def said(page):
    """The stored messages that are on the page."""
    return page.locator("[data-id] > :is(.plain, .prose)")

def total(prices: list[int], discount_percent: int = 0) -> int:
    """What the customer pays, in cents."""
    subtotal = sum(prices)
    return subtotal - subtotal * discount_percent // 100

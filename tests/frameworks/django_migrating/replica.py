"""Inserts until the file `stop` is there, or with `once` a single time. The first argument marks its orders."""

import os
import sys
import time

import django
from django.db import transaction

django.setup()
from shop.models import Customer, Invoice, Order, Reminder  # noqa: E402

customer = Customer.objects.create()
while not os.path.exists("stop"):
    # This takes the tables in the other order than the migration does.
    with transaction.atomic():
        order = Order.objects.create(item=sys.argv[1], customer=customer)
        time.sleep(0.02)
        customer = Customer.objects.create()
    order.watchers.add(customer)
    Reminder.objects.create(invoice=Invoice.objects.create(order=order))
    if "once" in sys.argv:
        break

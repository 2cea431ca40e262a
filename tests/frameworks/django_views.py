"""Plain Django views, for a model `Order` that has only an `item`."""

import json

from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path, register_converter
from shop.models import Order

from uniflake.django import id_converter


def create(request):
    order = Order.objects.create(item=json.loads(request.body)["item"])
    return JsonResponse({"id": str(order.id), "item": order.item}, status=201)


def show(request, id):
    order = get_object_or_404(Order, id=id)
    return JsonResponse({"id": str(order.id), "item": order.item})


register_converter(id_converter(), "id")
urlpatterns = [path("orders", create), path("orders/<id:id>", show)]

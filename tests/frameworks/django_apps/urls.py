import ninja
import strawberry
import strawberry_django
from django.contrib import admin
from django.shortcuts import get_object_or_404
from django.urls import include, path
from shop.models import Order, User
from strawberry.django.views import GraphQLView
from strawberry_django.optimizer import DjangoOptimizerExtension

from uniflake.pydantic import Snowflake

api = ninja.NinjaAPI()


class OrderSchema(ninja.ModelSchema):
    class Meta:
        model, fields = Order, ("id", "public_id", "owner", "watchers")


class NewOrder(ninja.ModelSchema):
    class Meta:
        model, fields = Order, ("owner", "watchers")


class ByHand(ninja.Schema):
    id: Snowflake


@api.get("orders/{id}", response=OrderSchema)
def show(request, id: str):
    return get_object_or_404(Order, public_id=id)


@api.get("by-hand/{id}", response=ByHand)
def show_by_hand(request, id: Snowflake):
    return get_object_or_404(Order, id=id)


@api.post("orders", response=OrderSchema)
def create(request, new: NewOrder):
    order = Order.objects.create(owner_id=new.owner)
    order.watchers.set(new.watchers)
    return order


@strawberry_django.type(User, fields=["id"])
class UserType:
    pass


@strawberry_django.filter_type(Order, lookups=True)
class OrderFilter:
    id: strawberry.auto
    public_id: strawberry.auto


@strawberry_django.type(Order, filters=OrderFilter)
class OrderType:
    id: strawberry.auto
    public_id: strawberry.auto
    owner_id: strawberry.auto
    owner: strawberry.auto
    watchers: list[UserType]


@strawberry_django.input(Order, fields=["item", "owner"])
class OrderInput:
    pass


@strawberry.type
class Query:
    order: OrderType = strawberry_django.field()
    orders: list[OrderType] = strawberry_django.field()


@strawberry.type
class Mutation:
    create: OrderType = strawberry_django.mutations.create(OrderInput)


schema = strawberry.Schema(Query, Mutation, extensions=[DjangoOptimizerExtension])
urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("allauth.urls")),
    path("headless/", include("allauth.headless.urls")),
    path("api/", api.urls),
    path("graphql", GraphQLView.as_view(schema=schema)),
]

"""`@record` stands in for `@dataclass` on the fast path, where that import would take too long.

It gives a class a constructor from its annotated fields, which then calls `__post_init__`. Defaults
are shared, so they must be immutable. Records compare by identity.
"""

__all__ = ["record"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import dataclass as record
else:

    def record(cls: type) -> type:
        fields, finish = cls.__annotations__, getattr(cls, "__post_init__", None)

        def construct(self: object, *values: object, **named: object) -> None:
            if len(values) > len(fields) or not named.keys() <= fields.keys():
                raise TypeError(f"{cls.__name__} has only the fields {', '.join(fields)}")
            vars(self).update(zip(fields, values, strict=False), **named)
            if finish:
                finish(self)

        cls.__init__ = construct
        return cls

"""A window for any scene."""

import pygame

from engine.scenes.geometry import Scene
from engine.scenes.pictures import picture
from engine.viewers.display import require_pygame
from engine.viewers.window import ARROWS, CHARACTERS, SIZE, TITLE, OnKey


class PygameWindow:
    def __init__(self, on_key: OnKey) -> None:
        require_pygame()
        pygame.display.set_caption(TITLE)
        self._screen = pygame.display.set_mode(SIZE, pygame.RESIZABLE)
        self._on_key, self._scene = on_key, Scene()

    def show(self, scene: Scene) -> None:
        self._scene, size = scene, self._screen.get_size()
        pixels = picture(scene, *size).tobytes()
        self._screen.blit(pygame.image.frombuffer(pixels, size, "RGB"))
        pygame.display.flip()

    def handle_events(self) -> bool:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return False
            if event.type in (pygame.WINDOWSIZECHANGED, pygame.WINDOWEXPOSED):
                self.show(self._scene)
            elif event.type == pygame.KEYDOWN:
                if (name := pygame.key.name(event.key)) in ARROWS:
                    self._on_key(name)
                elif event.unicode in CHARACTERS:
                    self._on_key(CHARACTERS[event.unicode])
        return True
